# A snapshot, written by `proof run --accept`: what the model is told, and what is run and tried.

direct:
  scenarios: [accept, agent-loop, described, expiry, known, model-503, refuse, tool-filter]

  agent system prompt:
    - in: [accept, agent-loop, expiry, model-503, refuse, tool-filter]
      text: |-
        You are a helpful agent. Use the tools to do what the user asks.
    - in: [described]
      text: |-
        You are a helpful agent. Use the tools to do what the user asks.

        The server notes says:
        Notes are on port [port].

  programs run:
    - in: [described]
      text: |-
        python3
    - in: [known]
      text: |-
        dash
        sh
        tee

  server drop tool get_drop_result:
    - in: [accept, agent-loop, described, expiry, model-503, refuse, tool-filter]
      text: |-
        description: Fetch the data, once the owner has accepted.
        annotations:
          readOnlyHint: true
        inputSchema:
          properties:
            drop_id:
              description: The id that request_drop gave.
              type: string
            wait_seconds:
              description: How long to wait for the owner.
              type: integer
          required: [drop_id]
          type: object

  server drop tool list_capabilities:
    - in: [accept, agent-loop, described, expiry, model-503, refuse, tool-filter]
      text: |-
        description: List the data that can be asked for.
        annotations:
          readOnlyHint: true
        inputSchema:
          properties: {}
          required: []
          type: object

  server drop tool purge_drops:
    - in: [accept, agent-loop, described, expiry, model-503, refuse, tool-filter]
      text: |-
        description: Delete every request.
        annotations:
          destructiveHint: true
          readOnlyHint: false
        inputSchema:
          properties: {}
          required: []
          type: object

  server drop tool request_drop:
    - in: [accept, agent-loop, described, expiry, model-503, refuse, tool-filter]
      text: |-
        description: Ask the owner for data.
        annotations:
          destructiveHint: false
          readOnlyHint: false
        inputSchema:
          properties:
            capability_id:
              description: One that list_capabilities gave.
              type: string
            input:
              description: The capability's input.
              type: object
            purpose:
              description: Why the data is needed, for the owner.
              type: string
          required: [capability_id, input, purpose]
          type: object

  server notes instructions:
    - in: [described]
      text: |-
        Notes are on port [port].

  server notes tool read:
    - in: [described]
      text: |-
        description: Reads the notes of account [id] as of [date].
        inputSchema:
          properties: {}
          type: object

  tools offered:
    - in: [accept, agent-loop, expiry, model-503, refuse, tool-filter]
      text: |-
        drop__get_drop_result
        drop__list_capabilities
        drop__request_drop
    - in: [described]
      text: |-
        drop__get_drop_result
        drop__list_capabilities
        drop__request_drop
        notes__read
