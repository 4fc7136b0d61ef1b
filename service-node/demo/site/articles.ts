import type { PictureName } from './pictures.js';

export interface Article {
  slug: string;
  desk: string;
  title: string;
  summary: string;
  picture: { name: PictureName; description: string };
  sections: { id: string; heading: string; text: string }[];
}

export const PAPER = 'The Harbour Lantern';

export const ARTICLES: Article[] = [
  {
    slug: 'sea-wall',
    desk: 'Harbour',
    title: 'Sea wall holds against the highest tide in forty years',
    summary: 'The water came within a hand of the top stone, and the market opened on time.',
    picture: { name: 'dusk', description: 'A lighthouse on a headland at sunset' },
    sections: [
      {
        id: 'the-night',
        heading: 'The night',
        text: `A spring tide and a westerly gale reached the harbour together shortly after two in
the morning. For three hours the waves broke over the outer steps, and spray carried as far as the
clock tower. The gauge on the fish quay stopped eleven centimetres short of the top of the wall.`,
      },
      {
        id: 'the-small-gate',
        heading: 'The small gate',
        text: `With the main floodgate shut, the only way between town and quay was the narrow door
in the north wall, which had not been needed since it was built. Boat crews and bakers passed
through it one at a time all night. Its hinges, oiled every autumn for no clear reason, did not
make a sound.`,
      },
      {
        id: 'repairs',
        heading: 'Repairs',
        text: `Two coping stones have shifted and a bench is missing. Masons start on Monday, and
the coast path stays open while they work. The bench was last seen heading for the mainland.`,
      },
    ],
  },
  {
    slug: 'night-ferry',
    desk: 'Transport',
    title: 'Night ferry returns, with tickets that carry no name',
    summary: 'A brass token buys one crossing, and nobody can tell whose pocket it came from.',
    picture: { name: 'night', description: 'A lighthouse shining over a moonlit sea' },
    sections: [
      {
        id: 'timetable',
        heading: 'The timetable',
        text: `The late boat sails again from the first of the month, leaving the island at eleven
and the mainland at midnight. The crossing takes forty minutes in fair weather, and the saloon
serves soup in any.`,
      },
      {
        id: 'tokens',
        heading: 'The tokens',
        text: `The passenger list is gone. Travellers buy brass tokens at the kiosk, as many as they
like, and drop one in the box on the gangway. Every token looks like every other, so the company
knows how many people crossed and nothing else about them.`,
      },
      {
        id: 'queues',
        heading: 'The queues',
        text: `On regatta days, when the kiosk is mobbed, anyone who already holds a token walks
straight aboard. Regular passengers are advised to buy a few on a quiet afternoon.`,
      },
    ],
  },
  {
    slug: 'library',
    desk: 'Culture',
    title: 'Library finds a way to lend a book without learning which',
    summary: 'The method is thorough, private and very hard on the trolley.',
    picture: { name: 'dawn', description: 'A lighthouse in pale morning haze' },
    sections: [
      {
        id: 'the-problem',
        heading: 'The problem',
        text: `The island's library stopped keeping loan records years ago, but the desk still saw
which book each reader asked for. In a town of nine hundred, that is as good as printing it here.`,
      },
      {
        id: 'the-method',
        heading: 'The method',
        text: `Now every request is answered in the same way: the whole collection is wheeled past
a curtained booth, and the reader takes one volume and leaves a blank of equal weight. Since every
shelf is handled every time, the staff learn nothing.`,
      },
      {
        id: 'the-cost',
        heading: 'The cost',
        text: `A loan takes most of a morning. The committee has heard that mathematics can do the
same thing faster, and has ordered a book on the subject. It declines to say which.`,
      },
    ],
  },
];

/** The articles that hold every word of `query`. */
export function searchArticles(query: string): Article[] {
  const words = query.toLowerCase().split(/\s+/);
  return ARTICLES.filter(({ title, summary, sections }) => {
    const parts = [title, summary, ...sections.flatMap(({ heading, text }) => [heading, text])];
    const everything = parts.join(' ').toLowerCase();
    return words.every((word) => everything.includes(word));
  });
}
