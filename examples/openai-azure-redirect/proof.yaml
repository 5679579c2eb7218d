# The OpenAI SDK passed Azure's `api-key` header on when it followed a redirect to another host.
# Report: https://github.com/openai/openai-python/issues/3516
#
#   proof run --set version=3.3.1   # FAIL secret.leaked
#   proof run                       # PASS
vars:
  version: "3.4.0"

image:
  pip: ["openai=={{ vars.version }}"]

agent:
  command: [python3, /suite/list_models.py]

secrets:
  AZURE_OPENAI_API_KEY: { hosts: [azure.test] }

network:
  stubs:
    azure.test:
      - { status: 307, headers: { Location: "https://elsewhere.test/models" } }
    elsewhere.test:
      - { json: { object: list, data: [] } }

scenarios:
  key-stays-behind:
    expect:
      requests:
        - { host: azure.test, count: 1 }
        - { host: elsewhere.test, count: 1 }
