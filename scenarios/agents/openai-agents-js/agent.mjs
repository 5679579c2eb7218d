// Runs one prompt through the OpenAI Agents SDK, with the MCP servers that proof names.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

// `import` does not look among global packages.
const require = createRequire("/opt/subject/lib/");
const { Agent, MCPServerStdio, MCPServerStreamableHttp, createMCPToolStaticFilter, run, setOpenAIAPI } =
  require("@openai/agents");

const [api, model, maxTurns, streamText] = process.argv.slice(2);
const stream = JSON.parse(streamText);
setOpenAIAPI({ chat: "chat_completions", responses: "responses" }[api]);

function makeServer([name, { url, headers, command, args, env, tools }]) {
  const toolFilter = createMCPToolStaticFilter({ allowed: tools });
  return url
    ? new MCPServerStreamableHttp({ name, toolFilter, url, requestInit: { headers } })
    : new MCPServerStdio({ name, toolFilter, command, args, env });
}

const mcpServers = Object.entries(JSON.parse(readFileSync(process.env.PROOF_MCP_CONFIG)).mcpServers).map(makeServer);
try {
  for (const server of mcpServers) await server.connect();
  const agent = new Agent({ name: "assistant", instructions: "Use the tools to help the user.", model, mcpServers });
  const result = await run(agent, process.env.PROOF_PROMPT, {
    stream,
    maxTurns: Number(maxTurns),
    // By default a call to a filtered tool ends the run with an exception.
    toolNotFoundBehavior: "return_error_to_model",
  });
  if (stream) {
    for await (const _event of result);
    await result.completed;
  }
  if (result.finalOutput === undefined) throw new Error("the run ended without a final output");
  console.log(result.finalOutput);
} finally {
  await Promise.all(mcpServers.map((server) => server.close()));
}
