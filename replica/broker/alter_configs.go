package broker

import "github.com/twmb/franz-go/pkg/kmsg"

func init() { register(kmsg.AlterConfigs, 0, 2, (*client).alterConfigs) }

func (c *client) alterConfigs(req *kmsg.AlterConfigsRequest) kmsg.Response {
	var alterations []alteration
	for _, r := range req.Resources {
		a := alteration{configResource: configResource{r.ResourceType, r.ResourceName}, replace: true}
		for _, setting := range r.Configs {
			a.edits = append(a.edits, configEdit{Name: setting.Name, Op: kmsg.IncrementalAlterConfigOpSet, Value: setting.Value})
		}
		alterations = append(alterations, a)
	}
	resp := kmsg.NewPtrAlterConfigsResponse()
	for i, err := range c.alter(alterations, req.ValidateOnly) {
		answer := kmsg.AlterConfigsResponseResource{ResourceType: alterations[i].kind, ResourceName: alterations[i].name}
		answer.ErrorCode, answer.ErrorMessage = describe(err)
		resp.Resources = append(resp.Resources, answer)
	}
	return resp
}
