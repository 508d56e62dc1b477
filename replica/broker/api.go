package broker

import "github.com/twmb/franz-go/pkg/kmsg"

// api is a request that the broker serves. ApiVersions advertises exactly these.
type api struct {
	key      kmsg.Key
	min, max int16
	// serve answers the request. An error closes the connection.
	serve func(c *client, h header, body []byte) error
}

// apis is filled by the files that hold the handlers.
var apis = map[kmsg.Key]api{}

// register serves a request whose handler may block, and answers in one piece.
// The request aliases the frame, but for its strings.
func register[R kmsg.Request](key kmsg.Key, minVersion, maxVersion int16, handle func(*client, R) kmsg.Response) {
	apis[key] = api{key, minVersion, maxVersion, func(c *client, h header, body []byte) error {
		request := key.Request().(R)
		if err := decode(request, h, body); err != nil {
			return err
		}
		response := handle(c, request)
		response.SetVersion(h.version)
		c.respond(h, response)
		return nil
	}}
}
