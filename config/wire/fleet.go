package wire

// NodeAuto stands, in place of a node's name, for the least loaded online node
// that has the profile.
const NodeAuto = "auto"

// Node is one daemon of a fleet. A daemon in no fleet is its own only node.
type Node struct {
	Name string `json:"name"`
	// Online says that it has just answered. If it has not, Load is zero and the
	// rest is as it was when it last joined.
	Online  bool   `json:"online"`
	Version string `json:"version"`
	// Load counts its unfinished agents, of which it allows MaxAgents.
	Load      int `json:"load"`
	MaxAgents int `json:"max_agents"`
	// Profiles names those that the caller may use.
	Profiles []string `json:"profiles"`
}

// NodeList is the result of node.list, by name.
type NodeList struct {
	Nodes []Node `json:"nodes"`
}

// NodeRef is the params of node.forget.
type NodeRef struct {
	Name string `json:"name"`
}

// Reach says which nodes a list covers. With neither field it is the one that
// is called, or the one that has what the list is about.
type Reach struct {
	Node  string `json:"node,omitempty"`
	Fleet bool   `json:"fleet,omitempty"`
}
