// Usage: node add-and-search.js BASE_URL KEY. Prints what a search finds, as JSON.
import Papr from "@papr/memory";

const [baseURL, xAPIKey] = process.argv.slice(2);
if (!baseURL?.startsWith("http://127.0.0.1:")) throw new Error("Name the test's own server.");
const client = new Papr({ baseURL, xAPIKey, maxRetries: 0 });

const ids = [];
for (const content of ["Rides a bicycle to work.", "Is allergic to peanuts."]) {
  const added = await client.memory.add({ content, external_user_id: "una", metadata: { topics: ["profile"] } });
  ids.push(added.data[0].memoryId);
}
const found = await client.memory.search({ query: "food to avoid", external_user_id: "una", max_memories: 1 });
console.log(JSON.stringify({ ids, found: found.data.memories }));
