name: wheelforge
description: Install wheelforge, keep what it compiles between runs, run one of its commands, and upload its files.
branding:
  icon: cpu
  color: orange

inputs:
  args:
    description: >-
      The command, such as `build tflite --arch aarch64`. Quotes group words; nothing is expanded.
      Leave out this and `only` to just put wheelforge on the PATH.
    default: ""
  only:
    description: The one job of the matrix to build. With it, `args` is `build` unless given.
    default: ""
  output-dir:
    description: Where `build` or `download` puts its files. The default is the setting `out`.
    default: ""
  working-directory:
    description: The folder to run in, which has the settings.
    default: .
  artifact:
    description: The name under which the files are uploaded, or "" for no upload. A failure's logs go to logs-NAME.
    default: wheelforge-${{ github.job }}-${{ strategy.job-index }}
  cache:
    description: The name of the kept cache, with no comma. Give each job of a matrix its own, or "" for none.
    default: build
  python-path:
    description: The Python to install wheelforge with. The default is one from actions/setup-python.
    default: ""

outputs:
  output-dir:
    description: The full path of the folder with the files.
    value: ${{ steps.run.outputs.output-dir }}
  files:
    description: The full paths of the wheels, archives and sdists there, as a JSON list.
    value: ${{ steps.run.outputs.files }}
  artifact-url:
    description: Where the upload can be had.
    value: ${{ steps.upload.outputs.artifact-url }}

runs:
  using: composite
  steps:
    - id: python
      if: inputs.python-path == ''
      uses: actions/setup-python@v7
      with:
        python-version: "3.15"
        update-environment: false
    - name: Install wheelforge
      shell: bash
      env:
        PYTHON: ${{ inputs.python-path || steps.python.outputs.python-path }}
      # From the action's own checkout, so the action's version is wheelforge's.
      run: |
        home="$RUNNER_TEMP/wheelforge"
        if [ ! -e "$home/bin/wheelforge" ]; then
          "$PYTHON" -m venv "$home/venv"
          "$home/venv/bin/pip" install --quiet "$GITHUB_ACTION_PATH/../../.."
          mkdir -p "$home/bin"
          ln -s "$home/venv/bin/wheelforge" "$home/bin/"
        fi
        echo "$home/bin" >> "$GITHUB_PATH"
        echo "WHEELFORGE_CACHE=$home/cache" >> "$GITHUB_ENV"
    - name: Keep what is compiled
      if: inputs.cache != ''
      uses: actions/cache@v6
      with:
        # Tools and sources are left out: they fetch quickly, and three jobs' worth would fill the quota.
        path: |
          ${{ runner.temp }}/wheelforge/cache/wheelforge-v1/ccache
          ${{ runner.temp }}/wheelforge/cache/wheelforge-v1/store/*
          !${{ runner.temp }}/wheelforge/cache/wheelforge-v1/store/download-*
          !${{ runner.temp }}/wheelforge/cache/wheelforge-v1/store/tree-*
          !${{ runner.temp }}/wheelforge/cache/wheelforge-v1/store/source-*
        key: wheelforge/${{ runner.arch }}/${{ inputs.cache }}/${{ github.sha }}
        restore-keys: wheelforge/${{ runner.arch }}/${{ inputs.cache }}/
    - id: run
      name: Run wheelforge
      if: inputs.args != '' || inputs.only != ''
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        ARGS: ${{ inputs.args }}
        ONLY: ${{ inputs.only }}
        OUTPUT_DIR: ${{ inputs.output-dir }}
      run: |
        "$RUNNER_TEMP/wheelforge/venv/bin/python" "$GITHUB_ACTION_PATH/run.py"
    - id: upload
      name: Upload the files and their records
      if: inputs.artifact != '' && steps.run.outputs.paths != ''
      uses: actions/upload-artifact@v7
      with:
        name: ${{ inputs.artifact }}
        path: ${{ steps.run.outputs.paths }}
        compression-level: 0
        overwrite: true
    - name: Keep the logs
      if: inputs.artifact != '' && (failure() || cancelled())  # a job that runs out of time is cancelled
      uses: actions/upload-artifact@v7
      with:
        name: logs-${{ inputs.artifact }}
        path: ${{ runner.temp }}/wheelforge/cache/wheelforge-v1/logs
        if-no-files-found: ignore
        overwrite: true
