name: proof
description: Prove that an AI agent behaves and talks to nobody, and keep the evidence

inputs:
  suite:
    description: A suite file, a folder with proof.yaml, or a built-in suite
    default: .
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
  shard:
    description: I/N, to run one part of the suite
    default: ""
  merge:
    description: A folder with one folder of evidence for each shard; they are merged, and nothing is run
    default: ""
  artifact:
    description: The name under which the evidence is kept
    default: proof-evidence

outputs:
  evidence:
    description: The folder of evidence
    value: ${{ runner.temp }}/${{ inputs.artifact }}

runs:
  using: composite
  steps:
    - name: Install proof
      shell: bash
      run: |
        source "$GITHUB_ACTION_PATH/scripts/setup.sh"
        cargo install --locked --path . --root "$RUNNER_TEMP/proof-install"
        echo "$RUNNER_TEMP/proof-install/bin" >>"$GITHUB_PATH"
    - name: Run the gate
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/gate"'
      env:
        SUITE: ${{ inputs.suite }}
        ENGINE: ${{ inputs.engine }}
        IMAGE: ${{ inputs.image }}
        VARS: ${{ inputs.vars }}
        BASELINE: ${{ inputs.baseline }}
        SHARD: ${{ inputs.shard }}
        MERGE: ${{ inputs.merge }}
        EVIDENCE: ${{ runner.temp }}/${{ inputs.artifact }}
    - name: Keep the evidence
      if: always()
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact }}
        path: ${{ runner.temp }}/${{ inputs.artifact }}
