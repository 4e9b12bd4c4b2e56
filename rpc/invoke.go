package rpc

import "encoding/json"

// runHere carries out a call that belongs on this node, and whose caller has the method's permission.
func (r *row[P, R]) runHere(d *dispatch, params P) (result, error) {
	if r.Validate != nil {
		if err := r.Validate(params); err != nil {
			return nil, err
		}
	}
	// The agent of a call that covers the fleet may be on any node.
	if r.Agent != nil && !d.coversFleet() {
		if err := d.findAgent(r.Agent(params), r.AgentOptional); err != nil {
			return nil, err
		}
	}
	if d.decoded.streams {
		return throttleIf(d, r.Weight.has(cpuHeavy), func() (result, error) { return r.openStream(d, params) })
	}
	produce := r.handle
	if d.coversFleet() {
		produce = r.gather
	}
	// A result that was passed by value would take room in every stack frame. Tens of thousands of
	// calls may be waiting, and with that their stacks would be twice as large.
	value := new(R)
	if err := produce(d, params, value); err != nil {
		return nil, err
	}
	if r.Stamp != nil && d.server.router.InFleet() {
		r.Stamp(value, d.server.options.Node)
	}
	return localResult[R]{value: *value, encoder: r.Encode}, nil
}

// findAgent sets the call's agent to the one that ref names, among those that the caller may see.
func (d *dispatch) findAgent(ref string, optional bool) (err error) {
	switch {
	case ref != "":
		d.agent, err = d.server.options.Registry.Find(ref, d.scope())
	case !optional:
		err = invalidParams("%s needs agent_id: an agent's id, NAME or OWNER/NAME", d.method.Name)
	}
	return err
}

// handle waits for what the method's weight calls for, and runs its handler.
func (r *row[P, R]) handle(d *dispatch, params P, into *R) error {
	if r.Weight.has(storesParams) {
		release, err := d.resources.ReserveParams(d.ctx, len(d.params))
		if err != nil {
			return err
		}
		defer release()
	}
	if r.Weight.has(unmeasuredPage) {
		if err := d.resources.ReservePage(d.ctx); err != nil {
			return err
		}
	}
	_, err := throttleIf(d, r.Weight.has(cpuHeavy), func() (_ *R, err error) {
		if r.HandleOnConn != nil {
			*into, err = r.HandleOnConn(&d.call, d.resources, params)
		} else {
			*into, err = r.Handle(&d.call, params)
		}
		return into, err
	})
	return err
}

func (r *row[P, R]) openStream(d *dispatch, params P) (result, error) {
	open, err := r.Stream.Prepare(&d.call, params)
	if err != nil {
		return nil, err
	}
	return d.subscribe(open)
}

// gather calls the method on every node, and merges their lists.
func (r *row[P, R]) gather(d *dispatch, params P, into *R) (err error) {
	if field(r.FleetListIsLarge, params) {
		if err := d.resources.ReserveFleetList(d.ctx); err != nil {
			return err
		}
	}
	// This node's part is a call of its own, but the metrics and the audit trail count only the whole.
	callHere := func(params json.RawMessage) (none R, _ error) {
		resources := d.resources.NewCall()
		defer resources.Release()
		part := d.server.newDispatch(d.ctx, resources, d.method, params)
		part.routed = true
		list, err := part.routeAndRun()
		if err != nil {
			return none, err
		}
		return valueOf[R](list)
	}
	*into, err = r.FleetList.Gather(d.ctx, d.server.router, d.forRouting(), params, callHere)
	return err
}
