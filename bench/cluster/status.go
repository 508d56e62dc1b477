package cluster

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"text/tabwriter"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// WriteStatus prints the nodes, and each partition's leader and replicas.
func (c *Cluster) WriteStatus(ctx context.Context, w io.Writer) error {
	nodes := c.Nodes()
	replies := make([]*kmsg.MetadataResponse, len(nodes))
	var asking sync.WaitGroup
	for i, n := range nodes {
		if n.IsBroker && n.PID != 0 {
			asking.Go(func() {
				if reply, err := askMetadata(ctx, n.ClientAddress, true); err == nil {
					replies[i] = reply
				}
			})
		}
	}
	asking.Wait()
	if err := ctx.Err(); err != nil {
		return err
	}
	return writeStatus(w, nodes, replies)
}

// writeStatus takes each node's Metadata reply, nil if it gave none.
func writeStatus(w io.Writer, nodes []Node, replies []*kmsg.MetadataResponse) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NODE\tROLES\tSTATE\tPID\tADDRESS\tRACK")
	var view *kmsg.MetadataResponse
	for i, n := range nodes {
		state, pid := "up", strconv.Itoa(n.PID)
		switch {
		case n.PID == 0:
			state, pid = "down", "-"
		case n.IsBroker && replies[i] == nil:
			state = "not answering"
		}
		view = cmp.Or(view, replies[i])
		fmt.Fprintf(table, "%d\t%s\t%s\t%s\t%s\t%s\n", n.ID, n.roles(), state, pid, cmp.Or(n.ClientAddress, n.PeerAddress), n.Rack)
	}
	fmt.Fprintln(table)
	switch {
	case view == nil:
		fmt.Fprintln(table, "No broker answers, so the partitions are unknown.")
	case len(view.Topics) == 0:
		fmt.Fprintln(table, "No topics.")
	default:
		writePartitions(table, view.Topics)
	}
	return table.Flush()
}

func writePartitions(table io.Writer, topics []kmsg.MetadataResponseTopic) {
	name := func(t kmsg.MetadataResponseTopic) string { return *cmp.Or(t.Topic, new(string)) }
	slices.SortFunc(topics, func(a, b kmsg.MetadataResponseTopic) int { return cmp.Compare(name(a), name(b)) })
	fmt.Fprintln(table, "TOPIC\tPARTITION\tLEADER\tASSIGNED\tIN-SYNC\tOUT-OF-SYNC")
	for _, t := range topics {
		slices.SortFunc(t.Partitions, func(a, b kmsg.MetadataResponseTopicPartition) int { return cmp.Compare(a.Partition, b.Partition) })
		for _, p := range t.Partitions {
			leader := "none"
			if p.Leader >= 0 {
				leader = strconv.Itoa(int(p.Leader))
			}
			outOfSync := slices.DeleteFunc(slices.Clone(p.Replicas), func(id int32) bool { return slices.Contains(p.ISR, id) })
			fmt.Fprintf(table, "%s\t%d\t%s\t%s\t%s\t%s\n", name(t), p.Partition, leader, joinIDs(p.Replicas), joinIDs(p.ISR), joinIDs(outOfSync))
		}
	}
}

func joinIDs(ids []int32) string {
	texts := make([]string, len(ids))
	for i, id := range ids {
		texts[i] = strconv.Itoa(int(id))
	}
	return cmp.Or(strings.Join(texts, ","), "-")
}
