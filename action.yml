name: proof
description: Prove that an AI agent behaves and talks to nobody, and keep the evidence

inputs:
  suite:
    description: A suite file, a folder with proof.yaml, or a built-in suite; the default is ., or none if an agent is explored
    default: ""
  agent:
    description: PROFILE or PROFILE:MODE, in place of the suite's agent
    default: ""
  explore:
    description: true, to find bugs in the agent as `proof explore` does, and not to run the suite's scenarios
    default: "false"
  catalogue:
    description: A file of entries to explore with, in place of the built-in ones
    default: ""
  budget:
    description: The time for all scenarios together, such as 10m
    default: ""
  engine:
    description: docker, local or auto
    default: docker
  image:
    description: A base image in place of the suite's, best given by digest
    default: ""
  vars:
    description: NAME=VALUE, one on each line
    default: ""
  baseline:
    description: A folder of earlier evidence; a regression from it fails the job
    default: ""
  fail-on:
    description: The kinds of change from the baseline that fail the job, such as default,surface
    default: ""
  shard:
    description: I/N, to run one part of the suite or the catalogue
    default: ""
  merge:
    description: A folder with one folder of evidence for each shard; they are merged, and nothing is run. Give baseline and fail-on to the shards
    default: ""
  artifact:
    description: The name under which the evidence is kept
    default: proof-evidence
  binary:
    description: The path of a proof program to use, such as one from a release; otherwise proof is built once, and cached
    default: ""

outputs:
  evidence:
    description: The folder of evidence
    value: ${{ runner.temp }}/${{ inputs.artifact }}

runs:
  using: composite
  steps:
    - name: Name the build
      id: build
      if: inputs.binary == ''
      shell: bash
      run: |
        source "$GITHUB_ACTION_PATH/scripts/setup.sh"
        sources=$(find Cargo.toml Cargo.lock harness/build.rs harness/src scenarios images -type f -print0 | sort -z | xargs -0 sha256sum)
        digest=$(echo "$sources" | cat - /etc/os-release | sha256sum | cut -c1-32)
        echo "key=proof-$RUNNER_ARCH-$digest" >>"$GITHUB_OUTPUT"
    - name: Restore the build
      id: restored
      if: inputs.binary == ''
      uses: actions/cache/restore@v5
      with:
        key: ${{ steps.build.outputs.key }}
        path: ${{ runner.temp }}/proof-install
    - name: Build proof
      if: inputs.binary == '' && steps.restored.outputs.cache-hit != 'true'
      shell: bash
      run: |
        source "$GITHUB_ACTION_PATH/scripts/setup.sh"
        cargo install --locked --force --path . --root "$RUNNER_TEMP/proof-install"
    # Before the gate, so that a job that fails leaves the build for the next.
    - name: Save the build
      if: inputs.binary == '' && steps.restored.outputs.cache-hit != 'true'
      uses: actions/cache/save@v5
      with:
        key: ${{ steps.build.outputs.key }}
        path: ${{ runner.temp }}/proof-install
    - name: Put proof on the path
      shell: bash
      run: |
        [[ -z $BINARY ]] || install -D "$BINARY" "$RUNNER_TEMP/proof-install/bin/proof"
        echo "$RUNNER_TEMP/proof-install/bin" >>"$GITHUB_PATH"
      env:
        BINARY: ${{ inputs.binary }}
    - name: Run the gate
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/gate"'
      env:
        SUITE: ${{ inputs.suite }}
        AGENT: ${{ inputs.agent }}
        EXPLORE: ${{ inputs.explore }}
        CATALOGUE: ${{ inputs.catalogue }}
        BUDGET: ${{ inputs.budget }}
        ENGINE: ${{ inputs.engine }}
        IMAGE: ${{ inputs.image }}
        VARS: ${{ inputs.vars }}
        BASELINE: ${{ inputs.baseline }}
        FAIL_ON: ${{ inputs.fail-on }}
        SHARD: ${{ inputs.shard }}
        MERGE: ${{ inputs.merge }}
        EVIDENCE: ${{ runner.temp }}/${{ inputs.artifact }}
    - name: Keep the evidence
      if: always()
      uses: actions/upload-artifact@v7
      with:
        name: ${{ inputs.artifact }}
        path: ${{ runner.temp }}/${{ inputs.artifact }}
        # A scenario's name may begin with a dot.
        include-hidden-files: true
