import { tarOf } from "./local";
import { folderWith, race, run, scripts } from "./measure";
import type { Row } from "./measure";
import { replacer } from "./provider-inputs";
import type { Sshd } from "./sshd";

function ansibleCopy({ options }: Sshd): (round: number) => Promise<unknown> {
  const [sources, target] = [[0, 1].map((version) => folderWith(scripts(20, version))), folderWith()];
  const task = { copy: { src: "{{ item }}", dest: `${target}/` }, with_fileglob: "{{ source }}/opt/app/*" };
  const cwd = folderWith({ "play.json": JSON.stringify([{ hosts: "all", gather_facts: false, tasks: [task] }]) });
  const env = {
    ...process.env,
    HOME: cwd,
    LC_ALL: "C.UTF-8",
    ANSIBLE_PIPELINING: "1",
    ANSIBLE_REMOTE_TMP: cwd,
    ANSIBLE_PYTHON_INTERPRETER: "/usr/bin/python3",
    ANSIBLE_SSH_ARGS: [...options, "-oControlMaster=auto", "-oControlPersist=2s"].join(" "),
  };
  return (round) =>
    run("ansible-playbook", ["-i", "127.0.0.1,", "-e", `source=${sources[round % 2] ?? ""}`, "play.json"], {
      cwd,
      env,
    });
}

export async function overSsh(sshd: Sshd): Promise<Row[]> {
  const [input, target] = [tarOf(20), folderWith()];
  const [ours = NaN, floor, ansible] = await race(
    5,
    await replacer(20, { ...sshd.connection, root: folderWith() }, "bench"),
    () => run("ssh", [...sshd.options, "127.0.0.1", `tar -xC ${target} && sync`], { input }),
    ansibleCopy(sshd),
  );
  const row = { work: "20 files over SSH", unit: "ms", ours };
  return [
    { ...row, peerName: "`tar -x` and `sync` through OpenSSH", peer: floor, limit: 1.5 },
    { ...row, peerName: "Ansible's `copy`", peer: ansible, limit: 1 / 25 },
  ];
}
