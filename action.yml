name: bugrepro triage
description: Runs the bug report of an issue on real releases, and comments with the answer.

inputs:
  step:
    description: "'triage' runs the report, and needs no token. 'comment' posts what that found."
    required: true
  token:
    description: For 'comment' only. It must be allowed to write issues.
    default: ""
  budget:
    description: Seconds that the triage may take.
    default: "600"

runs:
  using: composite
  steps:
    - name: Install bugrepro
      shell: bash
      run: |
        python3 -m venv "$RUNNER_TEMP/bugrepro"
        "$RUNNER_TEMP/bugrepro/bin/pip" install --quiet "$GITHUB_ACTION_PATH"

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
        "$RUNNER_TEMP/bugrepro/bin/repro" triage "$GITHUB_EVENT_PATH" --budget "$BUDGET" \
          --json "$RUNNER_TEMP/triage.json" || test $? = 125
    - if: inputs.step == 'triage'
      uses: actions/upload-artifact@v4
      with:
        name: bugrepro-triage
        path: ${{ runner.temp }}/triage.json
        overwrite: true

    - if: inputs.step == 'comment'
      uses: actions/download-artifact@v4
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
