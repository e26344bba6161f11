# Runs the reported bugs in cases/ on each pull request, and fails if one has come back.
name: bugrepro
on: pull_request
permissions: {}

jobs:
  # This job has a token, and runs none of the pull request's code.
  checkout:
    runs-on: ubuntu-24.04
    permissions: { contents: read }
    outputs:
      has-cases: ${{ hashFiles('cases/**/case.toml', 'cases/**/*.py') != '' }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
          fetch-depth: 0 # so that a bug which came back can name its commit
          submodules: recursive
      - run: tar -czf "$RUNNER_TEMP/checkout.tgz" .
      - uses: actions/upload-artifact@v7
        with:
          name: bugrepro-checkout
          path: ${{ runner.temp }}/checkout.tgz
          retention-days: 1
          overwrite: true

  # This job runs the code. Give it no token, no secret and no permission.
  gate:
    needs: checkout
    if: needs.checkout.outputs.has-cases == 'true'
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: bugrepro-checkout
          path: ${{ runner.temp }}
      - run: tar -xzf "$RUNNER_TEMP/checkout.tgz"
      - uses: OWNER/bugrepro@main
        with: { step: gate }
