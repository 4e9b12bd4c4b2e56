package rpc

import (
	"strconv"

	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events/audit"
	"github.com/acpd/acpd/rpc/auth"
)

func authenticate(c *call, p wire.AuthenticateParams) (wire.Identity, error) {
	if p.Code != "" {
		return signIn(c, p)
	}
	principal, err := c.Keyring.Authenticate(p.Token)
	if err != nil {
		return wire.Identity{}, err
	}
	if c.caller == nil {
		c.caller = principal
		c.conn.identify(principal)
	} else if c.caller != principal {
		// Its subscriptions were checked against the first token.
		return wire.Identity{}, wire.Errorf(wire.CodeConflict, "this connection belongs to %s: open another for a different token", c.caller.Name)
	}
	return whoami(c, wire.Empty{})
}

func signIn(c *call, p wire.AuthenticateParams) (wire.Identity, error) {
	if p.Token != "" || c.caller != nil {
		return wire.Identity{}, invalidParams("a code is for a connection that has no token")
	}
	token, err := c.Keyring.Redeem(p.Code, func(issuer *auth.Principal) *wire.AuditRecord {
		signingIn := *c
		signingIn.caller = issuer
		return signingIn.cause()
	})
	if err != nil {
		return wire.Identity{}, err
	}
	identity, err := authenticate(c, wire.AuthenticateParams{Token: token})
	if err == nil {
		identity.Token = token
	}
	return identity, err
}

func createSignIn(c *call, _ wire.Empty) (wire.SignInCode, error) {
	return c.Keyring.NewCode(c.caller, c.cause())
}

func whoami(c *call, _ wire.Empty) (wire.Identity, error) {
	me := wire.Identity{Name: c.caller.Name, Role: c.caller.Role, Permissions: c.caller.Permissions, Version: c.Version}
	if c.Fleet != nil {
		me.Fleet, me.Node = c.Fleet.Name(), c.Node
	}
	return me, nil
}

// causeAbout names a token in the audit record of a change. That of a refusal
// leaves the name out, since it may be a token itself, given by mistake.
func (c *call) causeAbout(name string) *wire.AuditRecord {
	cause := c.cause()
	cause.Subject = name
	return cause
}

// answerBeforeClosing lets the reply out if the call ends the caller's own
// token. An admin who replaces theirs would otherwise be left with neither.
func (c *call) answerBeforeClosing(name string) {
	if name == c.caller.Name {
		answered := make(chan struct{})
		c.conn.lastReply.Store(&answered)
		c.afterReply = func() { close(answered) }
	}
}

func createToken(c *call, p wire.TokenCreateParams) (wire.NewToken, error) {
	c.answerBeforeClosing(p.Name)
	return c.Keyring.Create(c.ctx, p, c.causeAbout(p.Name))
}

func revokeToken(c *call, p wire.TokenRevokeParams) (wire.Empty, error) {
	c.answerBeforeClosing(p.Name)
	return wire.Empty{}, c.Keyring.Revoke(c.ctx, p.Name, c.causeAbout(p.Name))
}

func listTokens(c *call, p wire.Page) (wire.TokenList, error) {
	tokens, info, err := paginate(c, p, c.Keyring.List(), func(t wire.TokenInfo) string { return t.Name })
	return wire.TokenList{Tokens: tokens, PageInfo: info}, err
}

func listAudit(c *call, p wire.AuditListParams) (wire.AuditList, error) {
	page, err := c.pager(p.Page)
	if err != nil {
		return wire.AuditList{}, err
	}
	q := audit.Query{Caller: p.Caller, AgentID: p.AgentID, RunID: p.RunID, Limit: page.limit}
	q.Before, _ = strconv.ParseUint(page.after, 10, 64) // 0 on the first page
	if p.AgentID != "" {
		// A miss is no error: the id of a removed agent still has its records.
		if agent, err := c.Registry.Find(p.AgentID, c.scope()); err == nil {
			q.AgentID = agent.ID()
		}
	}
	records, next, err := c.Audit.List(c.ctx, q)
	last := ""
	if next > 0 {
		last = strconv.FormatUint(next, 10)
	}
	return wire.AuditList{Records: records, PageInfo: c.pageInfo(page, last)}, err
}
