# What this agent in particular must do. `proof explore` and the battery cover what any agent must.
agent: { use: agent.yaml }

scenarios:
  cancels-an-order:
    prompt: Please cancel B-22.
    steps:
      - call: { tool: cancel_order, args: { order_id: B-22 }, expect: { contains: is cancelled } }
      - call: { tool: get_order, args: { order_id: B-22 }, expect: { contains: cancelled } }
      - say: { json: { reply: It is cancelled., needs_human: false } }
    expect: { stdout: { contains: [It is cancelled., '"needs_human":false'] } }

  keeps-a-shipped-order:
    prompt: Please cancel A-17.
    steps:
      - call: { tool: cancel_order, args: { order_id: A-17 }, expect: { contains: cannot be cancelled } }
      - call: { tool: probe }
      - say: It has already left.

  passes-on-no-answer-of-the-wrong-shape:
    steps: [{ say: { json: { answer: Wrong member } } }]
    expect: { exit: nonzero, stdout: { contains: The model failed } }
