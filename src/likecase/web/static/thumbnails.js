// Small pictures. The latest are kept, so that redrawing a card does not blank it.

import { address, request, retryLater } from "./api.js";
import { make } from "./dom.js";
import { collection } from "./state.js";

const KEPT = 1500;
/** An address → the `url` of its picture, and the `epoch` in which that was fetched. */
const pictures = new Map();

function forget(key) {
  URL.revokeObjectURL(pictures.get(key)?.url);
  pictures.delete(key);
}

async function fetchInto(image, key) {
  const { epoch } = collection;
  try {
    // An image's own request could not carry the token.
    const url = URL.createObjectURL(await request(key));
    forget(key);
    pictures.set(key, { url, epoch });
    if (pictures.size > KEPT) forget(pictures.keys().next().value);
    image.src = url;
  } catch (error) {
    retryLater(error, () => image.isConnected && fetchInto(image, key));
    if (error.isOutage) return;
    forget(key);
    image.replaceWith(make("span.blank.small", {}, "No picture"));
  }
}

/** Of a case, with the slice and the outline that a search found, or of an upload. */
export function thumbnail({ id, upload, slice, outline }) {
  const image = make("img", { alt: "", draggable: false });
  const key = address("thumbnail", { case: id, upload, slice, outline: outline?.join() });
  const known = pictures.get(key);
  if (known) image.src = known.url;
  if (known?.epoch !== collection.epoch) fetchInto(image, key);
  return image;
}
