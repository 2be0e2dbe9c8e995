// The learning loop from TypeScript: a user corrects one reply, and the next draft is checked against the correction.
//
//   npm install
//   curl -o openapi.json http://127.0.0.1:3000/openapi.json && npm run types
//   HARDWON_API_KEY=... npm start

import createClient from "openapi-fetch";
import type { components, paths } from "./api.js";

const api = createClient<paths>({
  baseUrl: process.env.HARDWON_URL ?? "http://127.0.0.1:3000",
  headers: { Authorization: `Bearer ${process.env.HARDWON_API_KEY}` },
});
const query = { agent: "writer", user: "una" };

function answer<T>({ data, error }: { data?: T; error?: components["schemas"]["Problem"] }): T {
  if (data === undefined) throw new Error(`${error?.code}: ${error?.message}`);
  return data;
}

async function begin(task: string) {
  const { episode, briefing } = answer(await api.POST("/api/v1/episodes", { params: { query }, body: { task } }));
  return { briefing, params: { query, path: { id: episode.id } } };
}

// Your model writes this, with `briefing.text` in its system prompt.
const draft = "- Faster search\n- Fewer crashes";

const first = await begin("Write the release note");
answer(await api.POST("/api/v1/episodes/{id}/finish", { params: first.params, body: { reply: draft } }));
const learned = answer(
  await api.POST("/api/v1/episodes/{id}/feedback", {
    params: first.params,
    body: { message: "Stop using bullet points" },
  }),
);
console.log(`${learned.action}: ${learned.lesson?.text}`);

const second = await begin("Write the weekly update");
console.log(second.briefing.text);
const violations = answer(await api.POST("/api/v1/episodes/{id}/check", { params: second.params, body: { draft } }));
for (const violation of violations) console.log(`broken: ${violation.message}`);
