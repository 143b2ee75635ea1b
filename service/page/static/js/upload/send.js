// Uploads a file, and starts the job that scores it.

import { Failure, headers, post, randomName, retrying } from "../api.js";

/** The latest upload, kept so that it can be sent again with other options. */
export let latest = null;

/** Resolves to the dataset's id. `onProgress` gets the share that is sent. */
export async function upload(file, options, onProgress, signal) {
  const form = new FormData();
  form.set("name", [...file.name].slice(0, 200).join(""));
  form.set("mapping", JSON.stringify(options.mapping));
  form.set("trusted_sample", options.trustedSample);
  form.set("file", file);
  const once = randomName();
  const { id } = await retrying(() => transmit(form, once, onProgress, signal));
  latest = { id, file, options };
  // If this fails, the dataset's own view says why, or offers to start the job.
  await post("jobs", { dataset_id: id, method: options.method }).catch(() => {});
  return id;
}

// fetch() does not tell how much of a body has gone.
function transmit(form, once, onProgress, signal) {
  signal.throwIfAborted();
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("POST", "v1/datasets");
    for (const pair of Object.entries(headers(once))) request.setRequestHeader(...pair);
    request.upload.onprogress = ({ loaded, total }) => onProgress(loaded / total);
    request.onloadend = () => {
      const { status, responseText } = request;
      if (signal.aborted) reject(signal.reason);
      else if (status === 202) resolve(JSON.parse(responseText));
      else reject(new Failure(status, responseText, request.getResponseHeader("Retry-After")));
    };
    signal.addEventListener("abort", () => request.abort());
    request.send(form);
  });
}
