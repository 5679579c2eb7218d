# Gates each pull request on a suite, spread over three machines. Put proof's repository and commit for OWNER and REF.
name: proof
on: pull_request

permissions:
  contents: read

jobs:
  shard:
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3]
    steps:
      - uses: actions/checkout@v7
      - uses: OWNER/proof@REF
        with:
          suite: proof
          baseline: evidence/main
          fail-on: default,surface
          shard: ${{ matrix.shard }}/3
          artifact: shard-${{ matrix.shard }}

  # Make this the required check: it fails if any shard failed or is missing.
  gate:
    needs: shard
    if: always()
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/download-artifact@v8
        with:
          pattern: shard-*
          path: shards
      - uses: OWNER/proof@REF
        with:
          merge: shards
