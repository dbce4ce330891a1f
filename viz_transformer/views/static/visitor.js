// Who is at this browser: a random name that outlives a reload, and the owner's key if it has one.

function stored(name, fresh) {
  try {
    if (fresh.replaces || !localStorage.getItem(name)) localStorage.setItem(name, fresh.value);
    return localStorage.getItem(name);
  } catch {
    return fresh.value; // some browsers deny storage to an embedded page
  }
}

export function identify() {
  const address = new URL(location);
  const key = address.searchParams.get("owner");
  // The key must not travel on in a copied link, or show in a screenshot.
  address.searchParams.delete("owner");
  if (key) history.replaceState(null, "", address);
  const random = crypto.getRandomValues(new Uint32Array(4)).join("-");
  return {
    visitor: stored("viz-transformer.visitor", { value: random }),
    owner_key: stored("viz-transformer.owner", { value: key ?? "", replaces: Boolean(key) }),
  };
}
