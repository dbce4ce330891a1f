// This browser's identity: a random visitor id that outlives a reload, and the owner's key if it has one.

// Apps behind one reverse proxy share an origin, and so a storage. Each keeps its own entries.
export const storageKey = (name) => `viz-transformer.${name}${location.pathname.replace(/\/$/, "")}`;

// Read anew each time, so that an owner link which is opened in one tab holds for the others.
function stored(name) {
  let last = ""; // some browsers deny storage to an embedded page
  return {
    enumerable: true,
    get() {
      try {
        last = localStorage.getItem(name) ?? last;
      } catch {}
      return last;
    },
    set(value) {
      last = value;
      try {
        localStorage.setItem(name, value);
      } catch {}
    },
  };
}

export function identify() {
  const kept = { visitor: stored(storageKey("visitor")), owner_key: stored(storageKey("owner")) };
  const identity = Object.defineProperties({}, kept);
  identity.visitor ||= crypto.getRandomValues(new Uint32Array(4)).join("-");
  const address = new URL(location);
  const key = address.searchParams.get("owner");
  if (key) {
    identity.owner_key = key;
    // The key must not travel on in a copied link, or show in a screenshot.
    address.searchParams.delete("owner");
    history.replaceState(null, "", address);
  }
  return identity;
}
