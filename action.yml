name: bugrepro
description: Answers the bug report of an issue, or runs a repository's cases on its own code.

inputs:
  step:
    description: >-
      'read' saves the issue with its comments, if a maintainer asked. 'triage' runs that, and
      gets no token. 'comment' posts what it found. Give each a job of its own.
      'gate' runs cases/ on the checkout in the working folder, and gets no token.
    required: true
  token:
    description: For 'read', one that may read issues. For 'comment', one that may write them.
    default: ""
  budget:
    description: Seconds that the triage may take.
    default: "600"

outputs:
  allowed:
    description: After 'read', 'true' if whoever asked for the triage may label issues.
    value: ${{ steps.read.outputs.allowed }}

runs:
  using: composite
  steps:
    - name: Install bugrepro
      shell: bash
      run: |
        python3 -m venv "$RUNNER_TEMP/bugrepro"
        "$RUNNER_TEMP/bugrepro/bin/pip" install --quiet "$GITHUB_ACTION_PATH"

    - name: Read the issue
      id: read
      if: inputs.step == 'read'
      shell: bash
      env:
        GH_TOKEN: ${{ inputs.token }}
      run: |
        "$RUNNER_TEMP/bugrepro/bin/python" -m bugrepro.workflows.action "$RUNNER_TEMP/issue.json"
    - if: steps.read.outputs.allowed == 'true'
      uses: actions/upload-artifact@v7
      with:
        name: bugrepro-issue
        path: ${{ runner.temp }}/issue.json
        overwrite: true

    - if: inputs.step == 'triage'
      uses: actions/download-artifact@v8
      with:
        name: bugrepro-issue
        path: ${{ runner.temp }}
    - name: Triage the report
      if: inputs.step == 'triage'
      shell: bash
      env:
        BUDGET: ${{ inputs.budget }}
      run: |
        # Ubuntu 24.04 forbids the user namespaces that the sandbox needs.
        sudo -n sysctl --quiet --ignore kernel.apparmor_restrict_unprivileged_userns=0 || true
        # The report's text goes into this log, where it must not be taken for a command.
        word=$(cat /proc/sys/kernel/random/uuid)
        echo "::stop-commands::$word"
        trap 'echo "::$word::"' EXIT
        # A hosted runner is promised only 14 GB of disk.
        export REPRO_CACHE_BUDGET="${REPRO_CACHE_BUDGET:-8GB}"
        "$RUNNER_TEMP/bugrepro/bin/repro" triage "$RUNNER_TEMP/issue.json" --budget "$BUDGET" \
          --json "$RUNNER_TEMP/triage.json" || test $? = 125
    - if: inputs.step == 'triage'
      uses: actions/upload-artifact@v7
      with:
        name: bugrepro-triage
        path: ${{ runner.temp }}/triage.json
        overwrite: true

    - if: inputs.step == 'comment'
      uses: actions/download-artifact@v8
      with:
        name: bugrepro-triage
        path: ${{ runner.temp }}
    - name: Post or update the comment
      if: inputs.step == 'comment'
      shell: bash
      env:
        GH_TOKEN: ${{ inputs.token }}
        ISSUE: ${{ github.event.issue.html_url }}
      run: |
        "$RUNNER_TEMP/bugrepro/bin/repro" comment "$RUNNER_TEMP/triage.json" "$ISSUE"

    - name: Run the cases on this checkout
      if: inputs.step == 'gate'
      shell: bash
      run: |
        # Ubuntu 24.04 forbids the user namespaces that an isolated case's sandbox needs.
        sudo -n sysctl --quiet --ignore kernel.apparmor_restrict_unprivileged_userns=0 || true
        word=$(cat /proc/sys/kernel/random/uuid)
        echo "::stop-commands::$word"
        trap 'echo "::$word::"' EXIT
        export REPRO_CACHE_BUDGET="${REPRO_CACHE_BUDGET:-8GB}"
        code=0
        "$RUNNER_TEMP/bugrepro/bin/repro" run cases --source . \
          --markdown "$RUNNER_TEMP/gate.md" || code=$?
        cat "$RUNNER_TEMP/gate.md" >>"$GITHUB_STEP_SUMMARY" || true
        exit "$code"
