import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { BrowserContext, Page } from '@playwright/test';

export const LAUNCH_TIMEOUT_MS = 120_000;

const SIZES = { wide: { width: 1280, height: 800 }, narrow: { width: 375, height: 700 } };

export interface TestBrowser {
  context: BrowserContext;
  /** The tab that the browser opened with. */
  page: Page;
  /** The profile's folder, until `close`. */
  profile: string;
  /** Ends the browser and removes its profile. */
  close(): Promise<void>;
}

export async function withFreshProfile(
  launch: (profile: string) => Promise<BrowserContext>,
  end = (context: BrowserContext, _profile: string) => context.close(),
): Promise<TestBrowser> {
  const profile = await mkdtemp(join(tmpdir(), 'postern-browser-'));
  let context: BrowserContext | undefined;
  const close = async () => {
    try {
      if (context) await end(context, profile);
    } finally {
      await rm(profile, { recursive: true, force: true, maxRetries: 5 });
    }
  };
  try {
    context = await launch(profile);
    return { context, page: context.pages()[0] ?? (await context.newPage()), profile, close };
  } catch (error) {
    await close();
    throw error;
  }
}

/** Saves the whole page as `STEM-wide.png` and `STEM-narrow.png`, and leaves the tab wide. */
export async function screenshots(page: Page, stem: string): Promise<void> {
  for (const size of ['narrow', 'wide'] as const) {
    await page.setViewportSize(SIZES[size]);
    await page.screenshot({ path: `${stem}-${size}.png`, fullPage: true });
  }
}
