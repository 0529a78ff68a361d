import { asset } from 'tidegate';
import { poller } from 'tidegate/watchers';

export const watched = asset('bench://waiting/watched', {
  watch: poller({ name: 'unchanging', interval: '5s', poll: () => ({ id: 'same' }) }),
});
