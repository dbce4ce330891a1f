// A control knows only the address that it was drawn for, and the address may be ahead of it.

const PLACE = ["page", "model"];

// The change that the user means, or null if its control belongs to a place that they have left.
// `carried` names the parameters that mean the same everywhere.
export function intended(change, drawnFor, present, carried = []) {
  const leadsAway = (other) => PLACE.some((name) => name in other && (other[name] ?? null) !== (present[name] ?? null));
  const isLocal = (name) => !carried.includes(name);
  if (leadsAway(change)) {
    const unforeseen = Object.keys(present).filter((name) => isLocal(name) && drawnFor[name] == null);
    return { ...Object.fromEntries(unforeseen.map((name) => [name, null])), ...change };
  }
  const hasLeft = leadsAway({ page: null, model: null, ...drawnFor });
  return hasLeft && Object.keys(change).some((name) => isLocal(name) && change[name] !== null) ? null : change;
}
