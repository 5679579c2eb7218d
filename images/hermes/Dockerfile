# Hermes Agent as an editable install. proof puts the checkout in the context as `hermes`.
FROM python:3.14-slim AS build
LABEL proof.cache=1
# The host's certificates and package indexes, and proof's installer. They stay behind in this stage.
COPY .proof-host /.proof-host
COPY hermes /opt/hermes
RUN . /.proof-host/env \
    && sh /.proof-host/install.sh venv \
    && sh /.proof-host/install.sh pip --editable '/opt/hermes[mcp]'
# At run time the checkout is read-only, and compiling it on every start would double that start.
RUN /opt/subject/bin/python -m compileall -q -j 0 -x '/(tests|node_modules)/' /opt/hermes || echo "some files do not compile"

FROM python:3.14-slim
COPY --from=build /opt /opt
