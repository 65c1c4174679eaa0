// The scripts that join a host to the cluster and take it out again.
import { NODE_PATHS } from "../core/node-paths";
import { shellQuote } from "../core/plan/invocation";

const { state, flexAgent, flexConfig, flexJoined } = NODE_PATHS;

/** The agent's output stays on the host, since it may hold the token. */
const LOG = `${state}/agent.log`;

export interface Release {
  /** The archive's URL, where `{arch}` stands for amd64 or arm64. */
  readonly url: string;
  readonly amd64?: string;
  readonly arm64?: string;
}

/**
 * Safe to run again, which `start` itself is not. `joined` marks a finished join and `joining` one
 * that began. `installation` is only there to make the script differ for a rebuilt host.
 */
export function joinScript({ url, amd64 = "", arm64 = "" }: Release, installation: string): string {
  return `# installation ${installation}
fail() { echo "$1" >&2; exit 1; }

install_agent() {
  local url=${shellQuote(url)} arch digest
  case $(uname -m) in
    x86_64) arch=amd64 digest=${shellQuote(amd64)} ;;
    aarch64) arch=arm64 digest=${shellQuote(arm64)} ;;
  esac
  [[ $digest ]] || fail "agent.sha256 has no digest for $(uname -m)"
  echo "url=\\"\${url//'{arch}'/$arch}\\"" |
    curl -qgsSfLK - --proto =https --retry 3 -m 600 -o ${state}/agent.tar.gz || fail 'the agent could not be downloaded'
  [[ $(sha256sum <${state}/agent.tar.gz) == "$digest "* ]] || fail 'the download does not match agent.sha256'
  tar -xzOf ${state}/agent.tar.gz "aks-flex-node-linux-$arch" >${flexAgent}.new &&
    chmod 755 ${flexAgent}.new && sync ${flexAgent}.new && mv ${flexAgent}.new ${flexAgent} ||
    fail 'the agent could not be installed'
}

join() {
  umask 022
  exec 9>${state}/agent.lock && flock -w 900 9 || fail 'another join is still running'
  [[ -e ${state}/joined ]] && return
  if [[ ! -e ${flexJoined} ]]; then
    trap 'rm -f ${state}/agent.tar.gz ${flexAgent}.new' EXIT
    install_agent
    install -m 600 /dev/null ${LOG}
    ${flexAgent} preflight --config ${flexConfig} &>>${LOG} 9>&- || fail 'preflight failed; see ${LOG} on the host'
    : >${state}/joining && sync -f ${state}
    ${flexAgent} start --config ${flexConfig} &>>${LOG} 9>&- || fail 'start failed; see ${LOG} on the host'
  elif [[ -e ${state}/joining ]]; then
    fail 'an earlier start did not finish; run "aks-flex-node reset" on the host, then "pulumi up --refresh"'
  fi
  : >${state}/joined && rm -f ${state}/joining && sync -f ${state}
}

join </dev/null
`;
}

/** Prints `#joined` when there is something to reset. */
export const PROBE_SCRIPT: string = `[[ -e ${state}/joined || -e ${state}/joining ]] && echo '#joined'\n`;

export const RESET_SCRIPT: string = `{
  ${flexAgent} reset &>>${LOG} || { echo 'the reset failed; see ${LOG} on the host' >&2; exit 1; }
  rm -f ${state}/joined ${state}/joining
} </dev/null
`;
