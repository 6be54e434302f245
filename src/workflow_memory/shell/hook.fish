# Records each command for `workflow suggest`. At a prompt it uses builtins only, and appends to a private spool.
# shell/spool.py describes the records.

set -g __workflow_spool @SPOOL@

function __workflow_note --on-event fish_preexec
    set -g __workflow_cwd $PWD
end

# Adds the definition of each alias named in the text, and in those definitions, to __workflow_aliases.
function __workflow_find_aliases
    set -l words
    string match -aqr -- '(?:^|[|&;\n(])\s*(?<words>[^\s|&;()]+)' $argv[1]
    for word in $words
        contains -- $word $__workflow_seen; and continue
        set -ga __workflow_seen $word
        functions -q -- $word; or continue
        # An alias is a function whose description holds its definition.
        set -l body (functions --details --verbose -- $word | string match -rg '^alias [^ =]+[ =](.*)')
        if set -q body[1]
            set body (string replace -a -- '\\\\' '\\' $body[1])
            set -g __workflow_aliases "$__workflow_aliases"\x1f"$word=$body"
            __workflow_find_aliases $body
        end
    end
end

function __workflow_record --on-event fish_postexec
    set -l code $status
    set -l took "$CMD_DURATION"
    set -l file $__workflow_spool/$__workflow_session.v1
    if test -z "$__workflow_cwd" -o -n "$fish_private_mode"; or not test -w $__workflow_spool
        return
    end
    string match -qr -- '^\S' $argv[1]; or return
    set -g __workflow_seen
    set -g __workflow_aliases ''
    __workflow_find_aliases $argv[1]
    math $__workflow_count + 1 | read -g __workflow_count
    for try in 1 2 3 4 5
        begin
            printf '\036%s\0%s\0-%s000\0' $__workflow_count $code $took
            # Fish has no clock of its own, but from 3.6 on it can read when a file was last written.
            builtin -q path; and path mtime -- $file 2>/dev/null
            printf '\0%s\0%s\0%s\0\0' $__workflow_cwd $argv[1] $__workflow_aliases
        end >>$file
        test -e $file; and break # or else it was taken in meanwhile, perhaps without this record
    end
end

if status is-interactive
    test -d $__workflow_spool; or command mkdir -p -m 700 -- $__workflow_spool
    if not set -q __workflow_session
        set -g __workflow_session fish-$fish_pid-(random)(random)
        set -g __workflow_count 0
    end
end
