//! The tap and the direct agent against servers that use more of MCP.
