import { parseSecretFile } from '../common/secret-file.js';
import type { ControlAddress } from './control.js';

interface Access {
  torControl?: ControlAddress | undefined;
  torPasswordFile?: string;
}

/** The password is never a flag's value, which every user of the host can read. */
export async function withPassword(access: Access): Promise<ControlAddress | undefined> {
  const { torControl, torPasswordFile: file } = access;
  if (torControl === undefined) return undefined;
  const password = file
    ? await parseSecretFile(file, parsePassword)
    : process.env.POSTERN_TOR_PASSWORD || undefined;
  return { ...torControl, password };
}

function parsePassword(text: string): string {
  const line = text.replace(/[\r\n]+$/, '');
  if (!/^[^\r\n]+$/.test(line)) throw new Error('it must hold the password, on one line');
  return line;
}
