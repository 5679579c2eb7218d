# A built-in profile in one of its modes. To run it would install the library.
agent: { use: langchain }
scenarios:
  greets:
    about: It answers over Anthropic's API.
    mode: messages
    steps: [{ say: Hello. }]
