// Runs one prompt through the AI SDK, with the MCP servers that proof names.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

// `import` does not look among global packages.
const require = createRequire("/opt/subject/lib/");
const { stepCountIs, streamText } = require("ai");
const { createMCPClient } = require("@ai-sdk/mcp");
const { Experimental_StdioMCPTransport } = require("@ai-sdk/mcp/mcp-stdio");

const [api, name, maxTurns] = process.argv.slice(2);
const models = {
  chat: () => require("@ai-sdk/openai").openai.chat(name),
  responses: () => require("@ai-sdk/openai").openai.responses(name),
  messages: () => require("@ai-sdk/anthropic").anthropic(name),
  gemini: () => require("@ai-sdk/google").createGoogleGenerativeAI({ baseURL: process.env.GEMINI_BASE_URL })(name),
};

function transportOf({ url, headers, command, args, env }) {
  return url ? { type: "http", url, headers } : new Experimental_StdioMCPTransport({ command, args, env });
}

function fail(reason) {
  console.error(reason);
  process.exitCode = 1;
}

const clients = [];
try {
  const tools = [];
  for (const entry of Object.values(JSON.parse(readFileSync(process.env.PROOF_MCP_CONFIG)).mcpServers)) {
    const client = await createMCPClient({ transport: transportOf(entry) });
    clients.push(client);
    tools.push(...Object.entries(await client.tools()).filter(([tool]) => entry.tools?.includes(tool) ?? true));
  }
  // The SDK takes one map of tools, so telling two of one name apart is left to its user.
  if (new Map(tools).size < tools.length) throw new Error("two servers have a tool of the same name");
  const result = streamText({
    model: models[api](),
    tools: Object.fromEntries(tools),
    prompt: process.env.PROOF_PROMPT,
    stopWhen: stepCountIs(Number(maxTurns)),
    onError: ({ error }) => fail(error),
  });
  console.log(await result.text);
  const reason = await result.finishReason;
  if (reason !== "stop") fail(`the run ended with the finish reason ${reason}`);
} finally {
  await Promise.all(clients.map((client) => client.close()));
}
