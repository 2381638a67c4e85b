# shellcheck shell=bash
# Bash completion for explaunch. The program supplies every name: commands, flags, components, keys.

# Offers those lines of standard input that start with $cur. Some come from files, so none is
# expanded, as `compgen -W` would, and none that the shell would need quoted is offered.
_explaunch_offer() {
    local word
    while IFS= read -r word; do
        [[ $word == "$cur"* && $word != *[^[:alnum:]_./=+-]* ]] && COMPREPLY+=("$word")
    done < <(sort -u)
}

_explaunch_unquote() {
    xargs printf %s <<<"${1/#\~\//$HOME/}" 2>/dev/null
}

_explaunch_ask() {
    "$(_explaunch_unquote "${words[0]}")" "$@" 2>/dev/null
}

# _explaunch_keys CONFIG [key=value ...]: what $cur may become, with a group's files as its values.
_explaunch_keys() {
    local folder key=${cur%%=*} files=()
    folder=$(dirname -- "$1")/
    [[ $key ]] && files=("$folder$key"*/*.yaml)
    if [[ -e ${files[0]-} ]]; then
        printf '%s\n' "${files[@]#"$folder"}" | sed 's|/\([^/]*\)\.yaml$|=\1|'
        [[ $cur == *=* && -d $folder$key ]] && return
    fi
    _explaunch_ask config "$@" --keys
}

# _explaunch_override CONFIG-OR-RUN [key=value ...]: one part of a dotted key at a time, or a value.
_explaunch_override() {
    local config=$1 sign=${cur%%[^+]*} cur=${cur#"${cur%%[^+]*}"}
    [[ -d $config ]] && config+=/config.yaml
    if [[ $cur == *=* ]]; then
        _explaunch_offer < <(_explaunch_keys "$config" "${@:2}" | grep -v '=$')
        COMPREPLY=("${COMPREPLY[@]#*=}")
        cur=${cur#*=}
        ((${#COMPREPLY[@]})) || _filedir
        return
    fi
    _explaunch_offer < <(_explaunch_keys "$config" "${@:2}" | sed -E "s/^(.{${#cur}}[^.=]*[.=]).*/\1/")
    COMPREPLY=("${COMPREPLY[@]/#/$sign}")
    compopt -o nospace
}

# The words that flag $prev of command $1 takes, which its help lists two lines below it.
_explaunch_flag_value() {
    _explaunch_offer < <(_explaunch_ask help "$1" |
        awk -v flag="$prev" '$1 == flag && /^  -/ { at = NR + 2 } NR == at && /^ *[a-z]+(, [a-z]+)+$/' |
        grep -oE '[a-z]+')
    ((${#COMPREPLY[@]})) || _filedir
}

# _explaunch_operand FIRST USAGE: a config or a run, and what may follow it, from word FIRST on.
_explaunch_operand() {
    local i given=()
    for ((i = $1; i < cword; i++)); do
        if [[ ${words[i]} == -* ]]; then
            [[ ${words[i]} == *=* || $2 == *"${words[i]}]"* ]] || ((i += 1))
        elif ((${#given[@]} == 0)) || [[ ${words[i]} == *=* ]]; then
            given+=("$(_explaunch_unquote "${words[i]}")")
        fi
    done
    if ((${#given[@]} == 0)); then
        _filedir 'y?(a)ml'
        return
    fi
    [[ $2 =~ (FILE|RUN)\ \.\.\. ]] && _filedir
    ((${#COMPREPLY[@]})) || _explaunch_override "${given[@]}"
}

_explaunch() {
    local cur prev words cword
    _init_completion -n =: || return
    local help usage command=${words[1]}
    help=$(_explaunch_ask --help)
    usage=$(grep -F -- "  explaunch $command " <<<"$help")
    if ((cword == 1)); then
        _explaunch_offer < <(awk '/^  explaunch [-a-z]/ { print $2 } END { print "--help" }' <<<"$help")
        _filedir 'y?(a)ml'
    elif [[ ! $usage ]]; then
        _explaunch_operand 1 ""
    elif [[ $command == help ]]; then
        _explaunch_offer < <(awk '/^  explaunch [a-z]/ { print $2 } /^[a-z].*:$/ { listing = 1 }
            listing && /^  [^ ]/ { print $1 }' <<<"$help")
    elif [[ $prev == --* && $prev != *=* && $usage != *"$prev]"* ]]; then
        _explaunch_flag_value "$command"
    elif [[ $cur == -* ]]; then
        _explaunch_offer < <({ echo "$usage --help" && _explaunch_ask help "$command" | grep '^  --'; } |
            grep -oE -- '--[-a-z]+')
    else
        _explaunch_operand 2 "$usage"
    fi
}

complete -F _explaunch explaunch
