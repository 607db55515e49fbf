name: lawful
description: Runs a coding agent under your policies, and leaves a patch, a report, a signed receipt and a job summary.

inputs:
  task:
    description: What the agent is to do
    required: true
  model:
    description: PROVIDER/NAME. Give the provider's key in the step's env.
    required: true
  laws:
    description: Files of policies, one on each line
    default: ""
  verify:
    description: The command that runs the project's tests, or "auto". Empty runs none.
    default: auto
  settings:
    description: KEY=VALUE, one on each line, as for --set
    default: ""
  signing-key:
    description: A private Ed25519 key in PEM. Without one, a key is made for this receipt alone.
    default: ""
  working-directory:
    description: Where the agent works
    default: "."
  artifact:
    description: The name under which the files are uploaded. Empty uploads nothing.
    default: lawful

outputs:
  status:
    description: answered, failed, limit, cancelled or waiting
    value: ${{ steps.evidence.outputs.status }}
  folder:
    description: The folder that holds change.patch, report.html, receipt.json and journal.jsonl
    value: ${{ steps.evidence.outputs.folder }}
  public-key:
    description: The key that checks the receipt, in PEM
    value: ${{ steps.evidence.outputs.public-key }}

# Inputs reach the scripts only as variables, so no shell ever reads one as code.
runs:
  using: composite
  steps:
    - id: install
      shell: bash
      env:
        ACTION_PATH: ${{ github.action_path }}
      run: bash "$ACTION_PATH/install.sh"

    - id: agent
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        WORK: ${{ steps.install.outputs.work }}
        INPUT_TASK: ${{ inputs.task }}
        INPUT_MODEL: ${{ inputs.model }}
        INPUT_LAWS: ${{ inputs.laws }}
        INPUT_VERIFY: ${{ inputs.verify }}
        INPUT_SETTINGS: ${{ inputs.settings }}
      run: node "$WORK/lawful/.github/actions/run/agent.mjs"

    # Only this step gets the key, and the agent's processes have ended by then.
    - id: evidence
      shell: bash
      env:
        WORK: ${{ steps.install.outputs.work }}
        INPUT_SIGNING_KEY: ${{ inputs.signing-key }}
      run: node "$WORK/lawful/.github/actions/run/evidence.mjs"

    - if: ${{ !cancelled() && inputs.artifact != '' && steps.evidence.outputs.folder != '' }}
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact }}
        path: ${{ steps.evidence.outputs.folder }}

    - shell: bash
      env:
        EXIT_CODE: ${{ steps.agent.outputs.exit-code }}
      run: exit "$EXIT_CODE"
