// The page's address, and so Back and Forward.

const OURS = "playground";  // marks the entries in the history that hold a run of this tab

export const settingsInAddress = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** Whether the user has come back to this address, and has not typed it or followed a link. */
export const isRevisited = () => history.state === OURS;

const withoutPoints = (hash) => hash.replace(/&points=[^&]*/, "");

/** A change gets an entry of its own, unless the address led to it. Points would flood the history. */
export function showAddress(settings, defaults, isFromAddress) {
  const changed = Object.entries(settings).filter(([name, value]) => name === "data" || value !== defaults[name]);
  const hash = `#${String(new URLSearchParams(changed)).replaceAll("%2C", ",")}`;
  const isNew = !isFromAddress && withoutPoints(hash) !== withoutPoints(location.hash);
  if (isNew) history.pushState(OURS, "", hash);
  else if (hash !== location.hash || !isRevisited()) history.replaceState(OURS, "", hash);
}
