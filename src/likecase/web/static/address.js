// The page's state as the part of its address after the #, and back.

export const USUAL = {
  view: "search",
  // The query. `images` are those that came with it, and with `study` all of them are searched for.
  case: null, upload: null, images: [], study: false, box: null, slice: null, text: null,
  // The ranking.
  method: null, topic: null, learned: false, like: [], unlike: [], suggest: false,
  // Which cases may be hits: conditions, several of one patient, the query's own patient.
  where: [], every: false, same: false,
  pages: 1,
  // The case whose view is open: its id, and the slice and the outline that a search found in it.
  open: null,
};

export function addressOf(state) {
  const unusual = Object.entries(state)
    .map(([name, value]) => [name, JSON.stringify(value)])
    .filter(([name, text]) => text !== JSON.stringify(USUAL[name]));
  return `/#${new URLSearchParams(unusual)}`;
}

export function stateIn(hash) {
  const given = new URLSearchParams(hash.slice(1));
  const state = Object.fromEntries(Object.entries(USUAL).map(([name, usual]) => [name, parsed(given.get(name)) ?? usual]));
  if (Array.isArray(state.where)) return state;
  // As in the API, conditions may also be columns with lists of values.
  const where = Object.entries(state.where).flatMap(([column, values]) => [values].flat().map((value) => `${column}=${value}`));
  return { ...state, where };
}

function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}
