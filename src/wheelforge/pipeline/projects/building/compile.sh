# shellcheck shell=sh disable=SC2154
# The body of each compiler on a project's PATH. Its script has set $work, $has_openmp and $runnable,
# and has defined `compile` and `link`.

[ -e "$work/needs-gcc" ] && exit 1  # the build will start again, so end it soon
mode=compile only='' out=a.out program=$runnable last=''
for word do
  shift
  case $word in
    -march=native | -mcpu=native | -mtune=native) continue ;;  # the target's CPU is in our own flags
    /usr/include* | /usr/lib* | /usr/local/include* | /usr/local/lib*) word=$work/sysroot$word ;;
    -I/usr/include* | -I/usr/lib* | -I/usr/local/include*) word=-I$work/sysroot${word#-I} ;;
    -isystem/usr/include* | -isystem/usr/local/include*) word=-isystem$work/sysroot${word#-isystem} ;;
    -L/usr/lib* | -L/usr/local/lib* | -L/lib*) word=-L$work/sysroot${word#-L} ;;
    -fopenmp) [ "$has_openmp" ] || { : >"$work/needs-gcc"; exit 1; } ;;
    -c | -E | -S | -M | -MM | -fsyntax-only) only=compile ;;
    -shared | -r) program='' ;;
    -o?*) out=${word#-o} ;;
  esac
  case $word in - | -Wl,* | [!-]*) mode='link' ;; esac
  [ "$last" = -o ] && out=$word
  last=$word
  set -- "$@" "$word"
done
"${only:-$mode}" "$@" || exit

# Linux cannot start the target's programs, so each gets two lines in front that hand it to QEMU.
if [ "$program" ] && [ "${only:-$mode}" = link ] && [ -f "$out" ] && [ "$(head -c 4 "$out" | tr -d '\177')" = ELF ]; then
  cat "$work/runnable" "$out" >"$out.$$" && chmod +x "$out.$$" && mv "$out.$$" "$out"
fi
