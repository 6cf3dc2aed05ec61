# shellcheck shell=sh
# For bash, zsh and sh. It is read before the user's rc file, so that no alias applies to it.

_ci_driver_label="($CI_DRIVER_RC_LABEL) "

# Gives the variable $1 its saved value, or unsets it if it has none.
_ci_driver_restore_variable() {
  eval "if [ -n \"\${CI_DRIVER_RC_SAVED_$1+set}\" ]
        then export $1=\"\$CI_DRIVER_RC_SAVED_$1\"
        else unset $1
        fi"
  unset "CI_DRIVER_RC_SAVED_$1"
}

# The cell's PATH comes first, and the folders that the rc file has added follow it.
_ci_driver_restore_path() {
  [ -n "${CI_DRIVER_RC_SAVED_PATH-}" ] || return 0
  set -- "${PATH-}:"
  _ci_driver_restore_variable PATH
  while [ -n "$1" ]; do
    case ":$PATH:" in
    *":${1%%:*}:"*) ;;
    *) PATH="$PATH:${1%%:*}" ;;
    esac
    set -- "${1#*:}"
  done
}

# Undoes what the user's rc file did to the cell's folder and variables.
_ci_driver_restore() {
  [ "$PWD" = "$CI_DRIVER_RC_DIR" ] || cd "$CI_DRIVER_RC_DIR" || :
  set -- "$CI_DRIVER_RC_NAMES "
  while [ -n "$1" ]; do
    _ci_driver_restore_variable "${1%% *}"
    set -- "${1#* }"
  done
  _ci_driver_restore_path
  unset CI_DRIVER_RC_DIR CI_DRIVER_RC_FOLDER CI_DRIVER_RC_LABEL CI_DRIVER_RC_NAMES
  unset -f _ci_driver_restore _ci_driver_restore_path _ci_driver_restore_variable
}
