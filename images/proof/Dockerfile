# proof itself, for a machine that is not Linux. scripts/proof-in-docker runs it against the machine's Docker daemon.
# The context is a folder with the tarballs of scripts/dist:
#
#   docker build --tag proof --file images/proof/Dockerfile dist
ARG BASE=debian:bookworm-slim
FROM ${BASE} AS unpacked
COPY *.tar.gz /tarballs/
RUN mkdir /proof && tar -xf /tarballs/proof-*-"$(uname -m)"-linux.tar.gz -C /proof --strip-components 1

FROM ${BASE}
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates git && rm -rf /var/lib/apt/lists \
    && git config --system safe.directory '*'
COPY --from=unpacked /proof /opt/proof
ENV PATH=/opt/proof:$PATH PROOF_CACHE=/cache
ENTRYPOINT ["proof"]
