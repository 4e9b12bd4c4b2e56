// The address of a view is its hash: #/SECTION/ID?QUERY.

export function currentAddress() {
  const [path, query] = location.hash.slice(1).split("?", 2);
  const [, section, id = ""] = path.split("/");
  return { section: section || "agents", id, query: new URLSearchParams(query) };
}

/** Records a view's filters, without a step in the history. @param {Record<string, string>} values */
export function setQuery(values) {
  const query = String(new URLSearchParams(Object.entries(values).filter(([, value]) => value)));
  history.replaceState(null, "", (location.hash.split("?")[0] || "#/agents") + (query && `?${query}`));
}

/** Removes a sign-in link's code from the address bar, and returns it. */
export function takeCode() {
  const code = new URLSearchParams(location.hash.slice(1)).get("code");
  if (code !== null) history.replaceState(null, "", "#/agents");
  return code;
}
