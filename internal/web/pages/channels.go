package pages

import (
	"cmp"
	"net/url"
	"slices"

	"podium/internal/channel"
	"podium/internal/model"
)

const channelsShown, threadsShown = 30, 30

type channelsView struct {
	listed []channel.Summary
	paging paging
	// open is nil until one is chosen.
	open *channel.Channel
	// A forum has threads, or one thread with its log. A chat has only the log.
	threads      []*channel.Thread
	threadPaging paging
	thread       *channel.Thread
	log          logView
}

func channelsPage(r *request) (page, error) {
	// A global channel is in another store, whose changes no view would notice.
	directory := &channel.Directory{Project: r.project, Scope: channel.ProjectScope}
	all, _, err := directory.List(channel.ListOptions{})
	v, name := new(channelsView), r.http.PathValue("name")
	v.listed, v.paging = paged(r, "page", all, channelsShown)
	if err == nil && name != "" {
		err = v.read(r, directory, name)
	}
	return page{title: cmp.Or(name, "Channels"), tab: "/channels", body: channelsBody(r, v)}, cmp.Or(err, directory.Close())
}

func (v *channelsView) read(r *request, directory *channel.Directory, name string) (err error) {
	if v.open, err = directory.Open(name); err != nil {
		return err
	}
	end := v.open.LastSeq + 1
	if before := int64(r.number("before")); before > 0 {
		end = min(end, before)
	}
	show := func(id string, events []*model.Event) {
		events = slices.DeleteFunc(events, func(e *model.Event) bool { return e.Seq >= end })
		v.log = logOf(r, id, events[max(0, len(events)-eventsShown):], describeOnChannel)
	}
	switch key := r.query.Get("thread"); {
	case v.open.Type != model.Forum:
		query := channel.Query{Who: channel.Who{Channel: name, As: r.desk.By}, Since: max(0, end-1-eventsShown), Filter: channel.Filter{Progress: true}}
		found, err := directory.Talker("").Read(r.ctx, query)
		if err == nil {
			show(name, found.Events)
		}
		return err
	case key != "":
		if v.thread, err = v.open.Thread(key); err == nil {
			show(name+"-"+v.thread.Key, v.thread.Events)
		}
	default:
		var threads []*channel.Thread
		threads, err = v.open.Threads("")
		v.threads, v.threadPaging = paged(r, "threads", threads, threadsShown)
	}
	return err
}

func channelLink(name string) string { return "/channels/" + url.PathEscape(name) }

func (v *channelsView) api(route string) string { return "/api/v1" + channelLink(v.open.Name) + route }
