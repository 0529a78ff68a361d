import { chromium } from 'playwright-core';
import which from 'which';

const NAMES = ['chromium', 'chromium-browser', 'google-chrome', 'chrome.exe'];
export const REMEDY = 'Put Chromium on PATH, or set CHROMIUM_PATH to it.';

/** This list takes the place of Playwright's, so it repeats what matters of that one. */
const DISABLED_FEATURES = [
  // Even a headless Chromium renders these parts of its address bar for each window, at more cost than one of our pages.
  'WebUIOmniboxPopup,WebUIOmniboxAimPopup',
  // These make requests of their own.
  'AimEnabled,LensOverlay,MediaRouter,NetworkTimeServiceQuerying,OptimizationHints,PreconnectToSearch',
  // These get in the way of a program that drives the browser.
  'AvoidCorsURLLoaderRestartOnRedirect,AvoidUnnecessaryBeforeUnloadCheckSync,DestroyProfileOnBrowserClose,PaintHolding',
  'HttpsFirstBalancedModeAutoEnable,HttpsUpgrades,ThirdPartyStoragePartitioning',
];

export function findBrowser() {
  return process.env.CHROMIUM_PATH || NAMES.map((name) => which.sync(name, { nothrow: true })).find(Boolean);
}

/**
 * A browser that can resolve no name but `hostname`, even for its own requests, which no page makes.
 * @param {string} hostname
 */
export function launchBrowser(hostname) {
  const executablePath = findBrowser();
  if (!executablePath) throw new Error(`No browser was found. ${REMEDY}`);
  const args = ['--disable-gpu', '--disable-quic', `--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE ${hostname}`];
  return chromium.launch({ executablePath, args: [...args, `--disable-features=${DISABLED_FEATURES.join(',')}`] });
}
