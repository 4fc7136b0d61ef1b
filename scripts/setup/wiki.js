import { outputOf } from '../lib/programs.js';
import { Failure, failureOf, say } from '../lib/script.js';
import { aptInstall, canUseApt } from './apt.js';

/** Installs DokuWiki and php-fpm where we may. Whoever needs them names what is still missing. */
export async function setUpWiki() {
  if (!canUseApt()) return;
  const failure = await failureOf(install);
  if (failure) say(`could not install DokuWiki: ${failure.message}`);
}

async function install() {
  await aptInstall(['php-xml']);
  // The service has PHP's version in its name, and must be named to be kept from starting.
  const fpm = outputOf(['apt-cache', 'depends', 'php-fpm'])?.match(/php[\d.]+-fpm/)?.[0];
  if (!fpm) throw new Failure('apt knows no php-fpm');
  await aptInstall([fpm]);
  // Last, or apt would choose Apache to run it.
  await aptInstall(['dokuwiki']);
}
