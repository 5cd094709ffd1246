import { render } from 'preact';
import { Session } from './session.js';
import { Shell } from './shell.js';

addEventListener('keydown', (event) => {
  const typing = event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
  const search = document.querySelector<HTMLElement>('input[type=search]');
  if (event.key !== '/' || typing || !search) return;
  event.preventDefault();
  search.focus();
});

render(
  <Session>
    <Shell />
  </Session>,
  document.body.appendChild(document.createElement('div')),
);
