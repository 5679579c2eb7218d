// Connects to a server with the SDK, and prints its instructions.
const { readFileSync } = require("node:fs");
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");

async function main() {
  const { mcpServers } = JSON.parse(readFileSync(process.env.PROOF_MCP_CONFIG));
  const client = new Client({ name: "example", version: "1" });
  await client.connect(new StdioClientTransport(mcpServers.settings));
  console.log(client.getInstructions());
  await client.close();
}

main();
