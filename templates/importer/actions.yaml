# What an action does, by its name in lower case, so that `import` knows which commands it may pass
# on its way to `setup` or `after`. The first that fits wins.
#
# fetch    writes files at its `path`
# upload   only reads the files at its `path`
# tool     installs or prepares the programs that `tools` matches; by default, those in its name
# unknown  passes no command
#
# `sets` matches the variables that it may change for later steps, over those of the job's `env`.
- {uses: '^actions/(checkout|download-artifact|cache|cache/restore)$', role: fetch}
- {uses: '/action-download-artifact$', role: fetch}
- {uses: '^actions/(upload-artifact|cache/save)$|^codecov/|/upload-sarif$', role: upload}
- uses: 'setup-(python|uv|miniconda|micromamba|pixi)$'
  role: tool
  tools: 'python|\bpip|\buv\b|\.py\b|conda|mamba|pixi|venv|pytest'
  sets: '(LD_LIBRARY_|PKG_CONFIG_)?PATH|Python\d?_ROOT_DIR|UV_(PYTHON|TOOL_BIN_DIR)|VIRTUAL_ENV'
- {uses: 'setup-node$', role: tool, tools: '\b(node|npm|npx|yarn|pnpm)', sets: PATH}
- {uses: 'rust-(toolchain|cache)$', role: tool, tools: '\brust|cargo', sets: PATH}
- {uses: 'ccache', role: tool, tools: 'ccache|cmake|ninja|\bmake\b', sets: PATH}
- {uses: '^docker/(login|setup-\w+)-action$', role: tool, tools: docker}
- {uses: 'disk-space|build-space|harden-runner', role: tool, tools: '.'}
- {uses: '/.*(setup|install|get).*(cmake|ninja|bazel)', role: tool, sets: PATH}
- uses: '/.*(toolchain|(setup|install).*(cpp|gcc|clang|llvm|fortran|oneapi))'
  role: tool
  sets: '(\w+_)?PATH|\w+_(HOME|ROOT)|CC|CXX|FC'
- {uses: '/.*(setup|install)', role: tool, sets: &paths '((LD_LIBRARY|PKG_CONFIG|CUDA|ROCM)_)?PATH|(JAVA|CUDA)_HOME|VULKAN_SDK'}
- {uses: '/', role: unknown, sets: *paths}
