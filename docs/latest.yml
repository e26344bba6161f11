# Save as .github/workflows/latest.yml, in a repository that has its cases in cases/.
# In place of OWNER, write whose bugrepro you use.
name: latest
on:
  schedule: [{ cron: "17 5 * * *" }]
  workflow_dispatch:
permissions: { contents: read }

jobs:
  latest:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    env:
      REPRO_CACHE_BUDGET: 8GB # a hosted runner is promised only 14 GB of disk
    steps:
      - uses: actions/checkout@v7
        with: { persist-credentials: false }
      - uses: actions/setup-python@v7
        with: { python-version: "3.11" }
      - run: pip install git+https://github.com/OWNER/bugrepro
      - run: repro matrix cases --latest --nightly --json latest.json --markdown latest.md
      - if: always()
        run: |
          cat latest.md >>"$GITHUB_STEP_SUMMARY"
          repro report latest.json --html latest.html
      - if: always()
        uses: actions/upload-artifact@v7
        with: { name: latest, path: latest.* }
