package model

import (
	"fmt"
	"strconv"
)

// halves returns the body of a reply in two parts. The counts of output are in the second.
func (o Order) halves(text string, usageAsked bool) (first, second string) {
	switch {
	case !o.Stream:
		whole := o.wholeReply(strconv.Quote(text))
		return whole[:len(whole)/4], whole[len(whole)/4:]
	case o.API == Anthropic:
		return o.messageEvents(strconv.Quote(text))
	default:
		return o.chatEvents(strconv.Quote(text), usageAsked)
	}
}

func (o Order) wholeReply(quoted string) string {
	if o.API == Anthropic {
		return fmt.Sprintf(`{"type":"message","model":%q,"content":[{"type":"text","text":%s}],"stop_reason":"end_turn","usage":%s}`,
			Name, quoted, o.messageUsage(o.Output))
	}
	return fmt.Sprintf(`{"model":%q,"choices":[{"message":{"role":"assistant","content":%s},"finish_reason":"stop"}],"usage":%s}`,
		Name, quoted, o.chatUsage())
}

func (o Order) messageEvents(quoted string) (first, second string) {
	first = event(`{"type":"message_start","message":{"model":%q,"usage":%s}}`, Name, o.messageUsage(1)) +
		event(`{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":%s}}`, quoted)
	second = event(`{"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":%d}}`, o.Output) +
		event(`{"type":"message_stop"}`)
	return first, second
}

func (o Order) chatEvents(quoted string, usageAsked bool) (first, second string) {
	first = event(`{"model":%q,"choices":[{"delta":{"content":%s}}]}`, Name, quoted)
	second = event(`{"model":%q,"choices":[{"delta":{},"finish_reason":"stop"}]}`, Name)
	if usageAsked {
		second += event(`{"model":%q,"choices":[],"usage":%s}`, Name, o.chatUsage())
	}
	return first, second + event("[DONE]")
}

func event(format string, args ...any) string {
	return "data: " + fmt.Sprintf(format, args...) + "\n\n"
}

func (o Order) messageUsage(output int64) string {
	u := o.Usage()
	return fmt.Sprintf(`{"input_tokens":%d,"cache_read_input_tokens":%d,"cache_creation_input_tokens":%d,"output_tokens":%d}`,
		u.Input, u.CacheRead, u.CacheWrite, output)
}

// chatUsage counts cached input as a part of the prompt, as OpenAI does.
func (o Order) chatUsage() string {
	u := o.Usage()
	return fmt.Sprintf(`{"prompt_tokens":%d,"prompt_tokens_details":{"cached_tokens":%d},"completion_tokens":%d,"total_tokens":%d}`,
		u.Input+u.CacheRead, u.CacheRead, u.Output, u.Total())
}
