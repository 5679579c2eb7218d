// A server that keeps its settings in the user's home.
const { McpServer } = require("@modelcontextprotocol/sdk/server/mcp.js");
const { StdioServerTransport } = require("@modelcontextprotocol/sdk/server/stdio.js");

const instructions = `The settings are in ${process.env.HOME}.`;
new McpServer({ name: "settings", version: "1" }, { instructions }).connect(new StdioServerTransport());
