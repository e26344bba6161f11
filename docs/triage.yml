# Save as .github/workflows/triage.yml. In place of OWNER, write whose bugrepro you use.
name: triage
on:
  issues: { types: [labeled] }
  issue_comment: { types: [created] }
permissions: {}

jobs:
  run:
    if: >-
      github.event.label.name == 'triage' ||
      (github.event.comment.body == '/triage' && !github.event.issue.pull_request &&
      contains(fromJSON('["OWNER", "MEMBER", "COLLABORATOR"]'), github.event.comment.author_association))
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
