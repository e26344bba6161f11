# Save as .github/workflows/triage.yml. In place of OWNER, write whose bugrepro you use.
name: triage
on:
  issues: { types: [labeled] }
  issue_comment: { types: [created] }
permissions: {}

jobs:
  read:
    if: >-
      github.event.label.name == 'bugrepro' ||
      (github.event.comment.body == '/triage' && !github.event.issue.pull_request)
    runs-on: ubuntu-24.04
    permissions: { issues: read }
    outputs:
      allowed: ${{ steps.read.outputs.allowed }}
    steps:
      - id: read
        uses: OWNER/bugrepro@main
        with:
          step: read
          token: ${{ github.token }}

  # This job runs the report's code. Give it no token, no secret and no permission.
  run:
    needs: read
    if: needs.read.outputs.allowed == 'true'
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: OWNER/bugrepro@main
        with: { step: triage }

  comment:
    needs: run
    runs-on: ubuntu-24.04
    permissions: { issues: write }
    concurrency: triage-${{ github.event.issue.number }}
    steps:
      - uses: OWNER/bugrepro@main
        with:
          step: comment
          token: ${{ github.token }}
