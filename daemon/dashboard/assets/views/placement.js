// The choice of a profile for new work and, in a fleet, of a node that has it.

import { offer, select } from "./widgets.js";

const AUTO = "auto";

/** @param {import("../model/mirror.js").Mirror} mirror @param {"agent:write" | "agent:prompt"} permission */
export function placement(mirror, permission) {
  const { nodes } = mirror;
  const [profile, node] = [select("Profile", []), select("Node", [])];

  function render() {
    const usable = mirror.usableProfiles(permission);
    offer(profile, [...new Set(usable.map(({ name }) => name))].sort().map((name) => [name, name]));
    const hosts = usable.filter(({ name }) => name === profile.value).map((p) => p.node ?? "");
    /** @type {[string, string][]} */
    const options = hosts.filter((name) => nodes.isOther(name)).map((name) => [name, name]);
    if (!nodes.cutOff) options.unshift([AUTO, "Least loaded node"]);
    if (hosts.includes(nodes.own)) options.unshift([nodes.own, `${nodes.own} (this node)`]);
    offer(node, options);
  }
  render();
  profile.addEventListener("input", render);

  return {
    profile,
    node: Boolean(nodes.fleet) && node,
    render,
    /** This node goes unnamed, as only then does it take the work without NATS. */
    params: () => ({ profile: profile.value, node: nodes.isOther(node.value) ? node.value : undefined }),
    /** The profile as the chosen node has it, or for any node as one has. */
    chosen: () => mirror.profile(profile.value, node.value === AUTO ? undefined : node.value),
  };
}
